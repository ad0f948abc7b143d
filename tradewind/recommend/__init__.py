"""From a question to a ranked list: candidates, features, rules and reasons."""
