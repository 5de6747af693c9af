import json
import os

from react_agent import Agent, Tool


class DeliveryDays:  # In your project, this is a subclass of Qwen-Agent's BaseTool.
    def __init__(self):
        self.name = "delivery_days"
        self.description = "Find how many days a delivery to a city takes."
        self.parameters = [{"name": "city", "type": "string", "required": True}]

    def call(self, params: str, **kwargs) -> str:
        return "1" if json.loads(params)["city"] == "Hangzhou" else "3"


def adapt(theirs, **options) -> Tool:
    parameters = theirs.parameters
    if isinstance(parameters, list):
        properties = {each["name"]: dict(each) for each in parameters}
        required = [name for name, each in properties.items() if each.pop("required", False)]
        parameters = {"type": "object", "properties": properties, "required": required}
    schema = {"name": theirs.name, "description": theirs.description, "parameters": parameters}
    return Tool.from_schema(schema, lambda **args: theirs.call(json.dumps(args)), **options)


agent = Agent(os.environ["REACT_AGENT_MODEL"], tools=[adapt(DeliveryDays(), read_only=True)])
result = agent.run("How long does a delivery to Chengdu take?")

for step in result.steps:
    print(step.tool, step.args, "->", step.observation)
print(result.answer)
