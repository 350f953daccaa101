"""The protos as they are on disk, with their comments, which the stubs lack."""

import subprocess
import sys
from pathlib import Path

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorSet

CHECKOUT = Path(__file__).resolve().parents[1]
PACKAGE = ".voxtune.v1"
# Where messages, services and their members stand in a file's source locations.
MESSAGES, SERVICES, MEMBERS = 4, 6, 2


class Protos:
    """Messages and enums go by their full names, such as ".voxtune.v1.Settings"."""

    def __init__(self, folder: Path) -> None:
        command = [str(Path(sys.executable).with_name("buf")), "build", str(folder), "--as-file-descriptor-set", "-o-"]
        self.messages: dict[str, DescriptorProto] = {}
        self.field_comments: dict[str, list[str]] = {}
        self.enum_words: dict[str, list[str]] = {}
        # By the path of the call.
        self.method_comments: dict[str, str] = {}
        for file in FileDescriptorSet.FromString(subprocess.check_output(command)).file:
            comments = {tuple(each.path): each.leading_comments for each in file.source_code_info.location}
            for index, message in enumerate(file.message_type):
                name = f".{file.package}.{message.name}"
                self.messages[name] = message
                self.field_comments[name] = [
                    comments.get((MESSAGES, index, MEMBERS, n), "") for n in range(len(message.field))
                ]
            for index, service in enumerate(file.service):
                for n, method in enumerate(service.method):
                    path = f"/{file.package}.{service.name}/{method.name}"
                    self.method_comments[path] = comments.get((SERVICES, index, MEMBERS, n), "")
            for enum in file.enum_type:
                prefix = enum.value[0].name.removesuffix("UNSPECIFIED")
                words = [value.name.removeprefix(prefix).lower() for value in enum.value[1:]]
                self.enum_words[f".{file.package}.{enum.name}"] = words

    def trainers(self) -> dict[str, str]:
        """Each trainer's settings message by the trainer's name, in the order of the `Settings.trainer` oneof."""
        settings = self.messages[f"{PACKAGE}.Settings"]
        oneof = [each.name for each in settings.oneof_decl].index("trainer")
        members = (field for field in settings.field if field.HasField("oneof_index") and field.oneof_index == oneof)
        return {field.name: field.type_name for field in members}
