"""The row for one review of a patch that has all the regressions at once."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from mutants import attribution, campaigns, reviews
from mutants.attribution import Attribution
from mutants.catalogue import REGRESSION

from scoring.table import Row, Settings, median_seconds, pace, share


def measure(settings: Settings) -> Row:
    build = settings.build()
    chosen = build.choose(settings.patterns or [f"{REGRESSION}/*"], held_back=settings.held_back)
    on = [mutant.name for mutant in chosen]
    flags = *campaigns.on_build(build, on), f"--baseline={reviews.unpatched(build)}"
    campaign = campaigns.run(settings.folder, [*flags, *settings.flags])
    introduced = [each for each in campaign.findings if each.record["introduced"]]
    findings = [each for each in introduced if each.fails_review]
    settings.say(f"finding the causes of {len(findings)} findings")
    with ThreadPoolExecutor(settings.jobs) as pool:
        folders = [each.reproducer.parent for each in findings]
        attributions = list(pool.map(partial(attribution.attribute, build, on), folders))
    figures, details = summarize(on, [each.seconds for each in findings], attributions)
    deopts = {"Introduced deopt findings, which do not count": str(len(introduced) - len(findings))}
    title = f"A review of {settings.seconds:g} s, with {len(on)} mistakes on at once"
    return Row(title, {**figures, **deopts, **pace(campaign)}, details)


def summarize(
    on: Sequence[str], seconds: Sequence[float], findings: Sequence[Attribution]
) -> tuple[Mapping[str, str], Mapping[str, str]]:
    """Return the figures, and a line for each mutant. `seconds` says when each finding came."""
    timed = list(zip(seconds, findings, strict=True))
    times = {name: [when for when, each in timed if name in each.causes.alone] for name in on}
    reported = [each for each in times.values() if each]
    causes = [each.causes for each in findings]
    figures = {
        "Mistakes reported": share(len(reported), len(on)),
        "Median time until the first report": median_seconds([*map(min, reported)]),
        "Findings for each reported mistake": (
            f"{sum(map(len, reported)) / len(reported):.2f}" if reported else "-"
        ),
        "Introduced findings": str(len(findings)),
        "  that mix several causes": str(sum(each.mixed for each in findings)),
        "  that fail with no mistake on": str(sum(each.stock for each in causes)),
        "  that do not fail with all on": str(
            sum(not (each.stock or each.alone or each.together) for each in causes)
        ),
    }
    details = {
        name: f"after {min(found):.0f} s, findings: {len(found)}" if found else "not reported"
        for name, found in times.items()
    }
    return figures, details
