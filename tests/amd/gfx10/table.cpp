#include "gfx10/table.h"

namespace gfx10
{

void Table::define(const std::string &name, Action action)
{
    actions_[name] = std::move(action);
}

Action Table::find(const std::string &name) const
{
    const auto found = actions_.find(name);
    return found == actions_.end() ? Action{} : found->second;
}

} // namespace gfx10
