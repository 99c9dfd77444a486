<?xml version="1.0" encoding="UTF-8"?>
<checkstyle version="10.0">
  <file name="D:\a\shop\shop\src\pay.py">
    <error line="2" column="5" severity="error" message="Undefined name caf&#233;" source="A100"/>
  </file>
  <file name="D:\a\shop\shop\src\api.py">
    <error line="1" severity="warning" message="Unused import" source="B200"/>
  </file>
</checkstyle>
