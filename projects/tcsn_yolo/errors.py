"""The one exception that commands show without a traceback."""

from tcsn_yolo.passwords import hide_passwords


class UserError(Exception):
    """Something that the user can fix. The message names the cause and, where there is one, the remedy."""

    def __str__(self) -> str:
        return hide_passwords(super().__str__())
