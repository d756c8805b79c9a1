"""The Evaluation and Predict panels."""
