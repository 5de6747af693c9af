"""Back ends that go through the vendors' own SDKs, which are imported at first use."""
