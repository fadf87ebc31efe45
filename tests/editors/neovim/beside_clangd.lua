local steps = require('steps')

vim.lsp.config('clangd', { cmd = { vim.env.CLANGD, '--log=error' }, filetypes = { 'cuda' }, root_markers = { '.git' } })
vim.lsp.enable({ 'clangd', 'cuda_lsp' })
vim.cmd.edit('scale.cu')
steps.attached('clangd')
steps.attached('cuda_lsp')

steps.type('Goint broken = undeclared;<Esc>')
steps.wait("clangd's diagnostic", function()
  return vim.iter(vim.diagnostic.get(0)):any(function(diagnostic)
    return diagnostic.source == 'clang' and diagnostic.message:find("'undeclared'")
  end)
end)
steps.findings({ 'unchecked-launch' })

steps.move_to('scale<<<')
steps.act('CHECK')
steps.findings({})
steps.contains(steps.text(), '>>>(x);\n    CHECK(cudaGetLastError());\n}')

-- Where we have nothing to say, clangd's hover stands alone.
steps.move_to('run(')
steps.type('K')
local hover = steps.float()
steps.contains(hover, 'void run(float')
assert(not hover:find('cuda_lsp'), hover)
