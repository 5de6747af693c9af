from pathlib import Path

from openpyxl import Workbook

Path("data").mkdir(exist_ok=True)

book = Workbook()
for row in [
    ["Sales, first quarter"],
    ["month", "shop", "amount"],
    ["January", "Riverside", 41000],
    ["January", "Station", 52000],
    ["February", "Riverside", 38000],
    ["February", "Station", 47000],
    ["March", "Riverside", 53000],
    ["March", "Station", 45000],
    ["Total", None, 276000],
]:
    book.active.append(row)
book.save("data/sales.xlsx")

Path("data/targets.csv").write_text("shop,target\nRiverside,120000\nStation,160000\n")
