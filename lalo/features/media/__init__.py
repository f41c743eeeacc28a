"""Pictures and sound: finding a row's file, and decoding it safely."""
