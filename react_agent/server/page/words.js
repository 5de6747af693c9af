// Every word of the page. An element names its own in data-word, or its label's in data-label.

const WORDS = {
  runs: ["Runs", "记录"],
  pastRuns: ["Past runs", "历史记录"],
  noRuns: ["None yet.", "暂无记录。"],
  newChat: ["New chat", "新对话"],
  api: ["API reference", "接口文档"],
  model: ["Model", "模型"],
  theme: ["Light or dark", "浅色或深色"],
  welcome: ["Ask the agent", "向智能体提问"],
  welcomeText: ["Its thoughts, tool calls and results appear as they happen.", "它的思考、工具调用和结果会实时显示。"],
  example1: ["What is 37593 * 67?", "37593 乘以 67 是多少？"],
  example2: ["What time is it in Tokyo?", "北京现在多少度？"],
  question: ["Ask a question", "输入问题"],
  send: ["Send", "发送"],
  stop: ["Stop", "停止"],
  token: ["Token", "令牌"],
  tokenNeeded: ["This server needs the token that it was started with.", "请输入启动此服务时设置的令牌。"],
  tokenWrong: ["That token was not accepted.", "令牌不正确。"],
  enter: ["Continue", "继续"],
  offline: ["The connection to the server was lost.", "与服务器的连接已断开。"],
  thought: ["Thought", "思考"],
  progress: ["Progress", "进展"],
  call: ["Call", "调用"],
  result: ["Result", "结果"],
  retry: ["Retry", "重试"],
  fallback: ["Fallback", "改用备用模型"],
  approve: ["Approve", "批准"],
  refuse: ["Refuse", "拒绝"],
  resume: ["Resume", "继续运行"],
  refresh: ["Refresh", "刷新"],
  guess: ["Best guess, not an answer:", "以下只是猜测，并非答案："],
  tokens: ["tokens", "个 token"],
  // How a run stands.
  answered: ["Answered", "已回答"],
  gave_up: ["Gave up", "已放弃"],
  needs_approval: ["Needs approval", "等待批准"],
  running: ["Running", "运行中"],
  failed: ["Failed", "失败"],
  cancelled: ["Stopped", "已停止"],
  interrupted: ["Interrupted", "已中断"],
  // How a call ended.
  error: ["Error", "出错"],
  timeout: ["Timed out", "超时"],
  refused: ["Refused", "已拒绝"],
  repeated: ["Repeated", "重复调用"],
  // Why a run gave up.
  step_limit: ["It reached the limit on steps.", "已达到步数上限。"],
  time_limit: ["It reached the time limit.", "已达到时间上限。"],
  token_limit: ["It reached the limit on tokens.", "已达到 token 上限。"],
  unreadable: ["The model's replies could not be read.", "无法解析模型的回复。"],
  repeating: ["The model kept making the same call.", "模型一直重复同一个调用。"],
  unsupported: ["The model's answer did not come from a tool's result.", "模型的答案没有工具结果作为依据。"],
};

export function word(name) {
  return WORDS[name]?.[document.documentElement.lang === "en" ? 0 : 1] ?? name;
}

export function setLanguage(language) {
  document.documentElement.lang = language;
  for (const node of document.querySelectorAll("[data-word]")) node.textContent = word(node.dataset.word);
  for (const node of document.querySelectorAll("[data-label]")) {
    node.ariaLabel = word(node.dataset.label);
    if ("placeholder" in node) node.placeholder = node.ariaLabel;
  }
}
