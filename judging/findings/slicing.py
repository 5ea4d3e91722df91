"""Testing a verdict's slices, and choosing and naming those to show."""

from collections import Counter
from functools import cached_property

import numpy as np

from judging.findings.candidates import Candidate, Candidates
from judging.findings.figures import SliceFigures
from judging.findings.profiles import Profiles
from judging.findings.scores import Basis, Evidence
from judging.findings.topics.naming import Namer
from judging.models import Slice, Verdict
from judging.stats import slices as stats
from judging.stats.slices import Scores, Standout


class Slicing:
    def __init__(self, verdict: Verdict, evidence: Evidence, profiles: Profiles) -> None:
        self.verdict, self.evidence, self.profiles = verdict, evidence, profiles
        self.prompt_ids = list(dict.fromkeys(pair.prompt for pair in evidence.pairs))
        found = Candidates(profiles, self.prompt_ids)
        self.candidates, groups = found.all(), found.groups()
        places = {pk: place for place, pk in enumerate(self.prompt_ids)}
        place_of = {pair.pk: places[pair.prompt] for pair in evidence.pairs}
        self.scores = {
            basis: Scores.of_pairs([place_of[pk] for pk in given], list(given.values()), groups)
            for basis, given in evidence.scores.items()
        }

    def slices(self) -> list[Slice]:
        """Unsaved. In their figures, `explained_by` is a key."""
        if not self.candidates:
            return []
        stored = self.verdict.slices.values_list("key", "name", "public_name", "confirmation")
        names = {key: (name, public_name) for key, name, public_name, _ in stored}
        confirmed = {key for key, *_, confirmation in stored if confirmation}
        standouts = self._standouts(confirmed)
        shown, ids = [], np.array(self.prompt_ids)
        for row, each in enumerate(self.candidates):
            if each.optional and row not in standouts and each.key not in confirmed:
                continue
            if (figures := self._figures(each, standouts.get(row))).pairs:
                is_topic = each.source == Slice.Source.TOPIC
                if is_topic and each.key not in names:
                    names[each.key] = self._topic_names(each, names)
                name, public_name = names[each.key] if is_topic else (each.name, each.public_name)
                shown.append(
                    Slice(
                        verdict=self.verdict,
                        key=each.key,
                        source=each.source,
                        name=name,
                        public_name=public_name,
                        prompts=ids[each.members].tolist(),
                        figures=figures.model_dump(mode="json"),
                    )
                )
        return shown

    def _standouts(self, confirmed: set[str]) -> dict[int, tuple[Basis, Standout]]:
        """People's word goes before the judge's. The two share the chance of a false finding."""
        members = np.array([each.members for each in self.candidates])
        optional = np.array([c.optional and c.key not in confirmed for c in self.candidates])
        bases = [
            b for b, given in self.evidence.scores.items() if len(given) > stats.FEWEST_PROMPTS
        ]
        found: dict[int, tuple[Basis, Standout]] = {}
        for basis in bases:
            is_complete = basis in self.evidence.complete
            alpha = (stats.ALPHA_AT_THE_END if is_complete else stats.ALPHA_SO_FAR) / len(bases)
            told = members[list(found)].sum(axis=0) > 0
            for each in stats.standouts(members, self.scores[basis], alpha, optional):
                is_repeat = optional[each.row] and told[members[each.row]].mean() > 0.5
                if not (is_repeat or self._people_deny(each)):
                    found.setdefault(each.row, (basis, each))
        return found

    def _people_deny(self, standout: Standout) -> bool:
        if "people" not in self.scores:
            return False
        rate = self.scores["people"].win_rate(self.candidates[standout.row].members)
        return rate.lower > 0.5 if standout.worse else rate.upper < 0.5

    def _figures(self, candidate: Candidate, found: tuple[Basis, Standout] | None) -> SliceFigures:
        rates = {basis: each.win_rate(candidate.members) for basis, each in self.scores.items()}
        rates = {basis: rate for basis, rate in rates.items() if rate.n}
        basis, standout = found or (self._usual_basis, None)
        basis = basis if basis in rates else next(iter(rates), basis)
        rate = self.scores[basis].win_rate(candidate.members)
        cause = standout and standout.explained_by
        return SliceFigures(
            rests_on=basis,
            pairs=rate.n,
            win_rate=rate,
            elsewhere=self.scores[basis].win_rate(~candidate.members),
            by_people=rates.get("people"),
            by_judge=rates.get("judge"),
            clearly_worse=bool(standout and standout.worse),
            clearly_better=bool(standout and not standout.worse),
            explained_by=self.candidates[cause].key if isinstance(cause, int) else None,
        )

    @cached_property
    def _usual_basis(self) -> Basis:
        """People's votes, unless the judge has scored over twice as many pairs."""
        counts = Counter({basis: len(given) for basis, given in self.evidence.scores.items()})
        return "judge" if counts["judge"] > 2 * counts["people"] else "people"

    def _topic_names(self, topic: Candidate, taken: dict[str, tuple[str, str]]) -> tuple[str, str]:
        namer, sample_members = self._naming
        subject, keywords = namer.name(sample_members[topic.topic_row])
        public_names = {public_name for _, public_name in taken.values()}
        numbered = (f"{subject or 'Topic'} {n}" for n in range(1 + bool(subject), len(taken) + 3))
        public_name = next(n for n in [subject, *numbered] if n and n not in public_names)
        words = ", ".join(keywords)
        return f"{subject or 'Various subjects'}: {words}" if words else public_name, public_name

    @cached_property
    def _naming(self) -> tuple[Namer, stats.Members]:
        space, arrays = self.profiles.space, self.profiles.arrays
        assert space
        sample = slice(len(space.sample))
        namer = Namer(space, self.profiles.own_words(arrays["placed_ids"][sample].tolist()))
        return namer, space.members(arrays["placed"][sample].astype(np.float32))
