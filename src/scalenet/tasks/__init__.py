"""What is predicted: classes, several labels or a number, with their metrics and splits."""
