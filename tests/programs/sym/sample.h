#pragma once

namespace shop
{

inline int discount(int price)
{
    return price > 10 ? price - price / 7 : price * 3;
}

int tax(int price);

} // namespace shop
