"""Ask the product owner: a candidate's questions, answered in the task author's own words."""
