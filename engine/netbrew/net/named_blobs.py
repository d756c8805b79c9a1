"""The dictionaries of a net, in which assigning to an entry reaches the net itself."""

from collections import OrderedDict
from collections.abc import Sequence

from netbrew.blob import Blob, BlobList
from netbrew.errors import NetbrewError


class NamedBlobs(OrderedDict[str, Blob]):
    def __setitem__(self, name: str, blob: Blob) -> None:
        if name in self:
            self[name].become(blob)
        else:
            super().__setitem__(name, blob)


class NamedParams(OrderedDict[str, BlobList]):
    def __setitem__(self, name: str, blobs: Sequence[Blob]) -> None:
        if name not in self:
            super().__setitem__(name, blobs if isinstance(blobs, BlobList) else BlobList(blobs))
        elif len(blobs) != len(self[name]):
            raise NetbrewError(f'"{name}" has {len(self[name])} blobs, not {len(blobs)}.')
        else:
            for own, blob in zip(self[name], blobs, strict=True):
                own.become(blob)
