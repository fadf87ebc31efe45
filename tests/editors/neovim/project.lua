local steps = require('steps')

vim.lsp.config('cuda_lsp', { settings = { ['cuda-lsp'] = { severity = { ['unchecked-launch'] = 'error' } } } })
vim.lsp.enable('cuda_lsp')
vim.cmd.edit('sizes.h')
vim.wait(100)
steps.equal(#vim.lsp.get_clients({ _uninitialized = true }), 0)
vim.cmd.bwipeout()

vim.cmd.edit('scale.cu')
local source = vim.api.nvim_get_current_buf()
steps.equal(steps.findings({ 'unchecked-launch' })[1].severity, vim.diagnostic.severity.ERROR)
vim.cmd('CudaLspFixAll')
steps.contains(steps.text(), 'CHECK(cudaGetLastError());')
steps.findings({})
steps.equal({ require('cuda_lsp').fix_all() }, { false, 'nothing here has a safe fix' })

vim.cmd.split('sizes.h')
steps.attached('cuda_lsp')
vim.cmd('%s/256/2048/')
steps.findings({ 'block-size-limit' }, source)

vim.fn.writefile({ 'ignore = ["block-size-limit"]' }, 'cuda-lsp.toml')
steps.findings({}, source)
