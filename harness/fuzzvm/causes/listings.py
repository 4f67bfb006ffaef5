"""What a corpus says of an entry besides its program, in `<corpus>/regions/<entry>.json`."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from fuzzvm.causes.regions import Region, joined_regions
from fuzzvm.errors import InputError
from fuzzvm.inputs.header import require_format

FORMAT = 1


@dataclass(frozen=True)
class Listing:
    """An entry's expected failures."""

    regions: tuple[Region, ...] = ()
    """The cases that its bug is known to fail."""
    signatures: tuple[str, ...] = ()
    """Those that `corpus add --same-as` has declared to be its bug."""

    def __or__(self, other: "Listing") -> "Listing":
        signatures = sorted({*self.signatures, *other.signatures})
        return Listing(joined_regions(self.regions, other.regions), tuple(signatures))


def listing_path(corpus: Path, entry: Path) -> Path:
    return corpus / "regions" / f"{entry.stem}.json"


def read_listing(path: Path) -> Listing:
    """Return an empty listing if there is no such file."""
    try:
        record = json.loads(path.read_bytes())
        require_format(record["format"], FORMAT, str(path))
        return msgspec.convert(record, Listing)
    except (FileNotFoundError, NotADirectoryError):
        return Listing()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (KeyError, TypeError):
        raise InputError(f"{path} is damaged: it has no format number") from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is damaged: {error}") from None


def dumps(listing: Listing) -> bytes:
    """Return the file's content, with one sorted line for each region so that diffs are short."""
    regions = []
    for region in sorted(listing.regions, key=lambda each: each.key):
        fields = msgspec.to_builtins(replace(region, entry=None))
        regions.append({name: value for name, value in fields.items() if value or name == "needs"})
    lists = [
        f'"{name}": [\n' + ",\n".join(map(json.dumps, items)) + "\n]"
        for name, items in (("signatures", listing.signatures), ("regions", regions))
        if items
    ]
    return ("{" + ",\n".join([f'"format": {FORMAT}', *lists]) + "}\n").encode()
