"""Tables that another system keeps: in a lake, a database or a workbook. Each kind is one package here."""
