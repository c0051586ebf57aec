"""What drivers and measuring processes say to each other."""
