"""Files that other systems take."""
