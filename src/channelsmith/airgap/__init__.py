"""What installers and mirrors share: the environments that they carry, and the papers that go with them."""
