{#- The labelling configuration for the tasks that lalo/project/label_studio.py writes. -#}
<View>
{%- if "image" in media %}
  <Image name="image" value="$image" />
{%- endif %}
{%- if "audio" in media %}
  {#- To draw a waveform it adds a query to the address, which breaks an embedded clip. #}
  <Audio name="audio" value="$audio" {% if embeds_clips %}decoder="none" player="html5" {% endif %}/>
{%- endif %}
  <Text name="text" value="$text" />
  <Header value="Candidates: $candidates" />
  <Header value="$disagreement" size="5" />
  {#- More than a dozen classes are quicker to find in a list that can be searched. #}
  <Choices {% if classes | length > 12 %}layout="select" {% endif %}name="label" toName="text" choice="single">
  {%- for name in classes %}
    {%- set value = name | e | replace("\n", "&#10;" | safe) | replace("\r", "&#13;" | safe) | replace("\t", "&#9;" | safe) %}
    {#- A dollar sign would stand for a part of the task. #}
    <Choice value="{{ value | replace("$", "＄") }}" {% if "$" in name %}alias="{{ value }}" {% endif %}/>
  {%- endfor %}
  </Choices>
</View>
