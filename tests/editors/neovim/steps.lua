-- What the scenarios have in common. Each runs as `nvim --clean --headless -l SCENARIO` in a project of its own.
local M = {}

vim.opt.runtimepath:prepend(vim.env.PLUGIN)
vim.cmd('runtime plugin/cuda_lsp.lua')
vim.cmd('filetype on')

function M.wait(what, condition)
  local result
  local met = vim.wait(60000, function()
    result = condition()
    return not not result
  end, 10)
  assert(met, 'timed out waiting for ' .. what)
  return result
end

function M.equal(actual, expected)
  assert(vim.deep_equal(actual, expected), ('expected %s, got %s'):format(vim.inspect(expected), vim.inspect(actual)))
end

function M.contains(text, part)
  assert(text:find(part, 1, true), ('%q is not in %q'):format(part, text))
end

function M.text(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer or 0, 0, -1, false), '\n')
end

function M.type(keys)
  vim.api.nvim_feedkeys(vim.keycode(keys), 'mtx', false)
end

function M.move_to(needle)
  vim.api.nvim_win_set_cursor(0, { 1, 0 })
  assert(vim.fn.search('\\V' .. needle, 'c') > 0, needle .. ' is not in the buffer')
end

function M.attached(name)
  return M.wait(name .. ' to attach', function()
    return vim.lsp.get_clients({ name = name, bufnr = 0 })[1]
  end)
end

--- Waits until our diagnostics in the buffer are for exactly these rules.
function M.findings(rules, buffer)
  return M.wait('the findings ' .. vim.inspect(rules), function()
    local ours = vim.tbl_filter(function(diagnostic)
      return diagnostic.source == 'cuda-lsp'
    end, vim.diagnostic.get(buffer or 0))
    local codes = vim.tbl_map(function(diagnostic)
      return diagnostic.code
    end, ours)
    return vim.deep_equal(codes, rules) and ours
  end)
end

--- Opens the menu of code actions, and picks the first whose title holds `part`.
function M.act(part)
  local picked
  vim.ui.select = function(items, _, choose)
    picked = vim.iter(items):find(function(item)
      return item.action.title:find(part, 1, true)
    end)
    choose(picked)
  end
  vim.lsp.buf.code_action()
  M.wait('an action with ' .. part, function()
    return picked
  end)
end

--- Waits for a floating window, closes it and returns its text.
function M.float()
  local window = M.wait('a floating window', function()
    return vim.iter(vim.api.nvim_list_wins()):find(function(each)
      return vim.api.nvim_win_get_config(each).relative ~= ''
    end)
  end)
  local text = M.text(vim.api.nvim_win_get_buf(window))
  vim.api.nvim_win_close(window, true)
  return text
end

return M
