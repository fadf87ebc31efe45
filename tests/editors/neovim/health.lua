local steps = require('steps')

local function health()
  vim.cmd('checkhealth cuda_lsp')
  return steps.wait('the report', function()
    return steps.text():find('not ') and steps.text()
  end)
end

steps.contains(health(), 'not enabled')
vim.lsp.enable('cuda_lsp')
steps.contains(health(), 'OK cuda-lsp 0.')
vim.lsp.config('cuda_lsp', { cmd = { 'no-such-server' } })
steps.contains(health(), '`no-such-server` is not a program on the PATH')

vim.fn.mkdir('help/doc', 'p')
vim.fn.writefile(vim.fn.readfile(vim.env.PLUGIN .. '/doc/cuda_lsp.txt'), 'help/doc/cuda_lsp.txt')
vim.cmd.helptags('help/doc')
vim.opt.runtimepath:prepend('help')
vim.cmd.help(':CudaLspFixAll')
steps.contains(vim.api.nvim_get_current_line(), '*:CudaLspFixAll*')
