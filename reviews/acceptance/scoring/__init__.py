"""The two ways in which a team scores answers itself: a rubric, or its own endpoint."""
