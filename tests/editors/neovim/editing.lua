local steps = require('steps')

vim.lsp.enable('cuda_lsp')
vim.cmd.edit('scale.cu')
local before = steps.text()
local found = steps.findings({ 'unchecked-launch' })[1]
steps.equal(vim.fn.getline(found.lnum + 1):sub(found.col + 1, found.col + 8), 'scale<<<')

steps.move_to('é')
steps.type('i😀<Esc>')
steps.wait('the finding to move', function()
  return steps.findings({ 'unchecked-launch' })[1].col == found.col + #'😀'
end)

steps.move_to('scale<<<')
steps.act('Explain unchecked-launch')
steps.contains(steps.float(), '# unchecked-launch')

steps.act('CHECK')
steps.findings({})
steps.equal(steps.text(), (before:gsub('é', '😀é'):gsub('>>>%(x%);', '%0\n    CHECK(cudaGetLastError());')))

steps.move_to('scale<<<')
steps.type('K')
steps.contains(steps.float(), '256')

vim.lsp.inlay_hint.enable()
local hints = steps.wait('inlay hints', function()
  local all = vim.lsp.inlay_hint.get({ bufnr = 0 })
  return #all > 0 and all
end)
steps.equal(hints[1].inlay_hint.label, 'grid:')

steps.type('<C-]>')
steps.contains(vim.api.nvim_get_current_line(), '__global__ void scale')

local client = steps.attached('cuda_lsp')
local lenses = client:request_sync('textDocument/codeLens', { textDocument = { uri = vim.uri_from_bufnr(0) } }, 60000)
client:exec_cmd(lenses.result[1].command, { bufnr = 0 })
steps.contains(vim.fn.getqflist()[1].text, 'scale<<<')
