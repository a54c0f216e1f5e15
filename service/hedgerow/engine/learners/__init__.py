"""Finding learners, making them ready for the loop, and choosing one for each stream."""
