"""From the settings' addresses to their notifiers."""

from tcsn_yolo.service.addresses import Address, AppriseAddress
from tcsn_yolo.service.notifiers.base import Notifier
from tcsn_yolo.service.notifiers.webhook import Webhook
from tcsn_yolo.service.settings import Settings


def receivers(settings: Settings, is_live: bool) -> list[Notifier]:
    """Every way out but standard output. An address that is given twice is one receiver."""
    notifiers = [
        *(Webhook(address, number) for number, address in enumerate(settings.webhooks, 1)),
        *(_notifier(address, number, is_live) for number, address in enumerate(settings.notify, 1)),
    ]
    return list({notifier.key: notifier for notifier in notifiers}.values())


def _notifier(address: Address | AppriseAddress, number: int, is_live: bool) -> Notifier:
    """The libraries are loaded only where they are used: Apprise takes 20 MB."""
    if isinstance(address, Address):
        from tcsn_yolo.service.notifiers.mqtt import Mqtt

        return Mqtt(address, number, is_live)
    from tcsn_yolo.service.notifiers.people import People

    return People(address, number)
