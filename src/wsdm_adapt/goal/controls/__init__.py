"""The forms by which visitors ask for suggestions and judge pages, and the URLs behind them."""
