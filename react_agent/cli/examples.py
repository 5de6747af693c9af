"""The examples that end each command's `--help`: what each is for, and what to type.

The catalogue has the Chinese of each purpose, and of each line that holds a question.
"""

EXAMPLES = {
    "": [
        (
            "Ask the embedded model, which needs no key",
            'react-agent -m local "What is 37593 * 67?"',
        ),
        ("Save a key for a hosted model", "react-agent keys set qwen"),
        (
            "Chat with that model, and give it your own tools",
            "react-agent chat -m qwen -t my_tools.py",
        ),
        ("See the options of a command", "react-agent batch --help"),
    ],
    "ask": [
        ("Ask a hosted model", 'react-agent ask -m qwen "What is the weather in Hangzhou?"'),
        ("Ask about a file", 'react-agent ask -f sales.xlsx "Which month was the best?"'),
        ("Follow up on the last answer", 'react-agent ask -c "And the worst?"'),
        (
            "Use your own tools, and print the result as JSON",
            'react-agent ask -t my_tools.py --json "Where is order 1042?"',
        ),
    ],
    "chat": [
        ("Start a conversation", "react-agent chat -m qwen"),
        ("Talk about a folder of documents", "react-agent chat --docs handbook"),
        ("Continue the latest conversation in this folder", "react-agent chat -c"),
    ],
    "resume": [
        ("Continue the latest unfinished run", "react-agent resume"),
        ("Approve the call that a run is waiting on", "react-agent resume 3fa9 --approve"),
        ("Run that call with other arguments", "react-agent resume 3fa9 --edit '{\"amount\": 5}'"),
        (
            "Let a run that reached its step limit take more steps",
            "react-agent resume 3fa9 --max-steps 30",
        ),
    ],
    "runs": [
        ("List the latest runs", "react-agent runs"),
        ("Show the steps of one run", "react-agent runs show 3fa9"),
        ("Back up the journal", "react-agent runs export > backup.jsonl"),
    ],
    "runs list": [
        ("List the latest five runs", "react-agent runs list -n 5"),
        ("List every run, as JSON", "react-agent runs list -n 0 --json"),
    ],
    "runs show": [
        ("Show the steps of one run", "react-agent runs show 3fa9"),
        ("See exactly what the model was sent", "react-agent runs show 3fa9 --raw"),
    ],
    "runs export": [
        ("Back up the journal", "react-agent runs export > backup.jsonl"),
        ("Export two runs", "react-agent runs export 3fa9 71c2"),
    ],
    "runs import": [
        ("Restore a backup", "react-agent runs import backup.jsonl"),
        (
            "Move the runs to PostgreSQL",
            "react-agent runs import backup.jsonl --store postgresql://app@db/agent",
        ),
    ],
    "runs delete": [
        ("Delete two runs", "react-agent runs delete 3fa9 71c2"),
        ("Delete a whole conversation", "react-agent runs delete --conversation 9b1e04d7"),
    ],
    "keys": [
        ("Save a key", "react-agent keys set qwen"),
        ("See whose keys are saved", "react-agent keys"),
    ],
    "keys list": [
        ("See whose keys are saved", "react-agent keys list"),
        ("Check in a script that a key is saved", "react-agent keys list | grep -x qwen"),
    ],
    "keys set": [
        ("Type or paste a key, which stays hidden", "react-agent keys set ernie"),
        ("Read a key from a file", "react-agent keys set tavily < key.txt"),
    ],
    "keys delete": [
        ("Delete a model vendor's key", "react-agent keys delete qwen"),
        ("Delete a search service's key", "react-agent keys delete tavily"),
    ],
    "config": [
        ("Choose the default model", "react-agent config set model qwen:qwen-plus"),
        ("Show the saved defaults", "react-agent config"),
    ],
    "config set": [
        ("Choose the default model", "react-agent config set model qwen:qwen-plus"),
        ("Choose the default tools", "react-agent config set tool calculator search"),
        ("Allow more steps in every run", "react-agent config set max-steps 30"),
    ],
    "config unset": [
        ("Go back to the usual tools", "react-agent config unset tool"),
        ("Let the model be chosen by the key that is set", "react-agent config unset model"),
    ],
    "tools": [
        ("List the built-in tools", "react-agent tools"),
        ("See the schemas of your own tools", "react-agent tools -t my_tools.py --json"),
        (
            "See which tools an OpenAPI document gives",
            "react-agent tools --openapi erp.json --only-tools 'order*'",
        ),
    ],
    "doctor": [
        ("Check a hosted model and its key", "react-agent doctor -m ernie"),
        (
            "Check a server of your own",
            "react-agent doctor -m vllm:qwen3 --base-url http://localhost:8000/v1",
        ),
    ],
    "eval": [
        ("Score a model on 20 of the built-in tasks", "react-agent eval -m qwen --sample 20"),
        (
            "Compare two models on your own tasks and tools",
            "react-agent eval tasks.jsonl -t my_tools.py -m qwen -m ernie",
        ),
        (
            "Fail a CI job if the score is below 90%",
            "react-agent eval tasks.jsonl -m qwen --min-score 0.9",
        ),
    ],
    "serve": [
        (
            "Serve your tools, with a page at http://127.0.0.1:8000",
            "react-agent serve -m qwen -t my_tools.py",
        ),
        (
            "Let callers choose between two models",
            "react-agent serve -m fast=qwen:qwen-flash -m best=ernie",
        ),
        (
            "Serve other machines, once REACT_AGENT_TOKEN is set",
            "react-agent serve -m qwen --host 0.0.0.0 --port 8080",
        ),
    ],
    "mcp": [
        ("Offer an agent that has your tools", "react-agent mcp -m qwen -t my_tools.py"),
        (
            "Offer an agent that answers from your documents",
            "react-agent mcp -m qwen --docs handbook",
        ),
    ],
    "batch": [
        (
            "Answer each line of a text file",
            "react-agent batch questions.txt -o answers.csv -m qwen",
        ),
        (
            "Answer one column of a workbook, at 60 requests a minute",
            "react-agent batch in.xlsx -o out.xlsx --column Question --rpm 60",
        ),
        (
            "Share the rows among the workers of a Temporal cluster",
            "react-agent batch in.csv -o out.csv --temporal localhost:7233",
        ),
    ],
    "worker": [
        (
            "Serve a model and your tools",
            "react-agent worker --temporal localhost:7233 -m qwen -t my_tools.py",
        ),
        (
            "Serve another kind of agent on a queue of its own",
            "react-agent worker --temporal localhost:7233 --task-queue hr --docs hr",
        ),
    ],
}
