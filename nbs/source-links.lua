-- nbdev writes a source link beside each function. It leads nowhere unless pyproject.toml names a Repository URL.
function Link(link)
  if link.target:match("^/?blob/") then return {} end
end
