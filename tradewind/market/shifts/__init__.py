"""The daily shift tests. They read only closed days' trips and never a trained model, so a
backfill raises what a live run would have."""
