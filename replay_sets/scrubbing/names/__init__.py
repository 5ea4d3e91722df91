"""Finding people's names.

By itself the model leaves a quarter of them, and more in other scripts than Latin. So each script's
rules propose candidates, which earn points: from the model's odds, from a cue such as a title, from
Faker's lists, and from what the model says when it is shown the candidate alone.
"""
