"""Selection of the interval or limit to report for a variable."""
