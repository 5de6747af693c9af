// Every word of the page. An element names its own in data-word, or its label's in data-label.

const WORDS = {
  chats: ["Chats", "对话"],
  noChats: ["No chats yet.", "还没有对话。"],
  noMatch: ["No chat matches.", "没有匹配的对话。"],
  search: ["Search chats", "搜索对话"],
  more: ["Show more", "显示更多"],
  loneRuns: ["Runs outside any chat", "不属于对话的运行"],
  deleteChat: ["Delete chat", "删除对话"],
  deleteIt: ["Delete this chat for good?", "要永久删除这个对话吗？"],
  delete: ["Delete", "删除"],
  cancel: ["Cancel", "取消"],
  newChat: ["New chat", "新对话"],
  api: ["API reference", "接口文档"],
  model: ["Model", "模型"],
  theme: ["Light or dark", "浅色或深色"],
  welcome: ["Ask the agent", "向智能体提问"],
  welcomeText: ["Its thoughts, tool calls and results appear as they happen.", "它的思考、工具调用和结果会实时显示。"],
  example1: ["What is 37593 * 67?", "37593 乘以 67 是多少？"],
  example2: ["What time is it in Tokyo?", "北京现在多少度？"],
  question: ["Ask a question", "输入问题"],
  yourReply: ["Reply to the agent", "输入你的回复"],
  send: ["Send", "发送"],
  stop: ["Stop", "停止"],
  token: ["Token", "令牌"],
  tokenNeeded: ["This server needs the token that it was started with.", "请输入启动此服务时设置的令牌。"],
  tokenWrong: ["That token was not accepted.", "令牌不正确。"],
  enter: ["Continue", "继续"],
  copy: ["Copy", "复制"],
  copied: ["Copied", "已复制"],
  details: ["Technical details", "技术细节"],
  steps: ["Steps", "过程"],
  thought: ["Thought", "思考"],
  progress: ["Progress", "进展"],
  call: ["Call", "调用"],
  result: ["Result", "结果"],
  retry: ["Retry", "重试"],
  fallback: ["Fallback", "改用备用模型"],
  shortened: ["Prompt", "提示词"],
  leftOut: ["It was shortened to fit the model. The run keeps it all.", "为适应模型的长度限制已作精简，运行记录仍完整保留。"],
  plan: ["Plan", "计划"],
  askingAgain: ["Asking the model again", "重新请求模型"],
  wantsToRun: ["The agent wants to run ", "智能体请求调用 "],
  edit: ["Edit", "修改"],
  cancelEdit: ["Cancel edit", "取消修改"],
  reason: ["Reason to refuse (optional)", "拒绝的理由（可不填）"],
  notJson: ['Write JSON here, such as 5, true, "text" or [1, 2].', '请填写 JSON，例如 5、true、"文字" 或 [1, 2]。'],
  badEdit: ["The tool does not take these arguments, so nothing has run.", "工具不接受这些参数，调用没有执行。"],
  approve: ["Approve", "批准"],
  refuse: ["Refuse", "拒绝"],
  resume: ["Resume", "继续运行"],
  goOn: ["Go on", "接着做"],
  replyBelow: ["Type your reply in the box below.", "请在下方的输入框中回复。"],
  decline: ["Decline to answer", "不回答"],
  tryAgain: ["Try again", "重试"],
  begun: ["The last call had begun, and may have taken effect.", "最后一个调用已经开始，可能已经生效。"],
  guess: ["Best guess, not an answer:", "以下只是猜测，并非答案："],
  tokens: ["tokens", "个 token"],
  // How a run stands.
  answered: ["Answered", "已回答"],
  gave_up: ["Gave up", "已放弃"],
  needs_approval: ["Needs approval", "等待批准"],
  needs_input: ["Needs your reply", "等待你的回复"],
  running: ["Running", "运行中"],
  reconnecting: ["The connection was lost. Reconnecting…", "连接已断开，正在重新连接…"],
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
  // What went wrong, mostly by the server's codes.
  trouble: ["That did not work.", "操作没有成功。"],
  noAnswer: ["No answer came. The model may be down.", "没有得到回答，模型可能暂时不可用。"],
  offline: ["The server cannot be reached.", "无法连接到服务器。"],
  model_unavailable: ["The model cannot be reached just now.", "暂时无法连接到模型。"],
  model_refused: ["The model's service refused. Its key or quota may need attention.", "模型服务拒绝了请求，请检查密钥或额度。"],
  model_not_found: ["This server no longer offers that model.", "服务器已不再提供这个模型。"],
  rate_limit_exceeded: ["The model is busy. Wait a moment.", "模型繁忙，请稍候。"],
  too_many_runs: ["The server is busy. Wait a moment.", "服务器繁忙，请稍候。"],
  context_length_exceeded: ["This is too long for the model. Shorten it, or start a new chat.", "内容超出了模型的长度限制，请缩短或新建对话。"],
  body_too_large: ["This is too long to send.", "内容太长，无法发送。"],
  content_filter: ["The model's content filter blocked this. Try other words.", "内容被模型的审核拦截，请换个说法。"],
  invalid_api_key: ["This server needs its token.", "此服务需要令牌。"],
  run_busy: ["It is still running. Wait, or stop it where it was started.", "仍在运行中。请等待，或在发起的地方停止它。"],
  not_waiting: ["That has already been decided or answered.", "这个调用或提问已经处理过了。"],
  not_at_limit: ["This run has already gone on.", "这次运行已经继续过了。"],
  session_not_found: ["There is no such chat. It may have been deleted.", "找不到这个对话，它可能已被删除。"],
  run_not_found: ["There is no such run. It may have been deleted.", "找不到这次运行，它可能已被删除。"],
};

export const hasWord = (name) => Object.hasOwn(WORDS, name);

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
