"""What the named arrays of a MATLAB or npz file mean."""
