"""What a tool is: `Tool`, its schema, and the checking of its arguments. The built-ins are in `tools`."""
