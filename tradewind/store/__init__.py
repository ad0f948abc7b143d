"""The data folder and the format of what is saved in it."""
