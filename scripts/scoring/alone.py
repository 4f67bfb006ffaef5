"""The row for reviews of each regression by itself."""

from mutants import reviews
from mutants.catalogue import REGRESSION

from scoring.table import Row, Settings, median_seconds, share


def measure(settings: Settings) -> Row:
    build = settings.build()
    chosen = build.choose(settings.patterns or [f"{REGRESSION}/*"], held_back=settings.held_back)
    times, details, unproved = [], {}, 0
    for mutant in chosen:
        folder = settings.folder / mutant.name
        review = reviews.review_alone(build, mutant.name, folder, settings.flags)
        unproved += len(review.unproved)
        if review.report:
            times.append(review.report.seconds)
            details[mutant.name] = f"after {review.report.seconds:.0f} s"
        else:
            details[mutant.name] = f"not reported; status {review.campaign.status}"
        settings.say(f"{mutant.name}: {details[mutant.name]}")
    figures = {
        "Mistakes reported": share(len(times), len(chosen)),
        "Median time until the report": median_seconds(times),
        "Introduced findings that the mistake does not cause": str(unproved),
    }
    return Row(f"A review of {settings.seconds:g} s for each mistake alone", figures, details)
