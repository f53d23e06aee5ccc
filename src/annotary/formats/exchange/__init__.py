"""Other annotation tools' files, both ways."""
