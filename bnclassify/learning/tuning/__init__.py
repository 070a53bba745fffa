"""Tables tuned to predict the label. `docs/tuning.md` states the objective."""
