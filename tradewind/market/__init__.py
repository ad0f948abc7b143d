"""The market monitor: brand neighbours, shift tests, alerts, the map and segments."""
