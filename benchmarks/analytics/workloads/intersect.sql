SELECT symbol, price FROM trades INTERSECT SELECT symbol, bid FROM quotes
