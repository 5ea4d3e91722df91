"""How often one probe fails a challenger, by its size and the arms' true failure rates.

    python -m benchmarks.probe_power

Simulated: each arm fails each prompt independently, and the gate's own test is applied.
"""

import numpy as np

from judging.stats.paired import excess

TRIALS = 2_000
RATES = [(0.05, 0.05), (0, 0.05), (0, 0.075), (0, 0.10), (0.05, 0.15), (0.20, 0.35)]

chance = np.random.default_rng(1)
for incumbent, challenger in RATES:
    shares = []
    for prompts in (100, 200):
        gaps = [
            excess(chance.random(prompts) < challenger, chance.random(prompts) < incumbent, 0.99)
            for _ in range(TRIALS)
        ]
        shown = np.mean([gap.lower > 0 for gap in gaps])
        failed = np.mean([gap.lower > 0 and round(gap.difference, 9) > 0.05 for gap in gaps])
        shares.append(f"{prompts} prompts: beyond chance {shown:.0%}, gate fails {failed:.0%}")
    print(f"{incumbent:.1%} against {challenger:.1%}", *shares, sep=" | ")
