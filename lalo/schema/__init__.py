"""What the columns mean: a table goes in, and a frozen ``Schema`` comes out."""
