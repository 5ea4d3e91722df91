from replay_sets.scrubbing.lexicon import Lexicon
from replay_sets.scrubbing.names import cased, caseless
from replay_sets.scrubbing.names.candidates import ENOUGH, PERSON
from replay_sets.scrubbing.reading import LIKELY, Reader, Reading
from replay_sets.scrubbing.spans import Kind, Span


def find_names(readings: list[Reading], lexicon: Lexicon, read: Reader) -> list[list[Span]]:
    """For each text, the words of its names."""
    proposed = [
        [*cased.candidates(reading, lexicon), *caseless.candidates(reading, lexicon)]
        for reading in readings
    ]
    one_short = {
        reading.text[each.start : each.end].title()
        for reading, candidates in zip(readings, proposed, strict=True)
        for each in candidates
        if each.points == ENOUGH - 1
    }
    alone = {
        reading.text
        for reading in read(sorted(one_short))
        if reading.odds_for(PERSON).mean() >= LIKELY
    }
    return [
        [
            Span(*word, Kind.NAME)
            for each in candidates
            if each.points + (reading.text[each.start : each.end].title() in alone) >= ENOUGH
            for word in each.words
        ]
        for reading, candidates in zip(readings, proposed, strict=True)
    ]
