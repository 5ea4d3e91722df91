"""Taking an uploaded file without letting its text touch the disk."""

from typing import Any

from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler
from django.http import HttpRequest

from replay_sets import limits
from replay_sets.vault import Spool


class SealingHandler(FileUploadHandler):
    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        self.spool = Spool()

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.spool.write(raw_data)

    def file_complete(self, file_size: int) -> UploadedFile:
        return UploadedFile(self.spool.reader(), self.file_name, size=file_size)


def seal_uploads(request: HttpRequest) -> None:
    """Call this before anything reads the request's body."""
    request.upload_handlers = [SealingHandler(request)]


def check_size(request: HttpRequest) -> None:
    """Refuse a file that is too large, before it is read."""
    length = request.META.get("CONTENT_LENGTH", "")
    if length.isdecimal() and int(length) > limits.FILE_BYTES:
        most = limits.FILE_BYTES // limits.MB
        raise ValidationError({"file": f"The file is over {most:,} MB. Compress it with gzip."})
