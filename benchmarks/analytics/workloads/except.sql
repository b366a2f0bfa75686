SELECT symbol, price FROM trades EXCEPT SELECT symbol, bid FROM quotes
