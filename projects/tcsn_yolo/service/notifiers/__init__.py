"""The ways out for events. Each is a `Notifier`, and gets a queue and a thread of its own."""
