"""The dashboard. Only this package, ``app.py`` and ``pages/`` know of Streamlit."""
