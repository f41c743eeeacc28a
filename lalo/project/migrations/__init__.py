"""What earlier releases stored, converted to the present formats."""
