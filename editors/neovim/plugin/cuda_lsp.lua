vim.api.nvim_create_user_command('CudaLspFixAll', function()
  local fixed, why = require('cuda_lsp').fix_all()
  if not fixed then
    vim.notify('cuda-lsp: ' .. why)
  end
end, { desc = 'Apply all safe cuda-lsp fixes to this buffer' })
