# Tasks for benchmarks/letters.py. A model wrote the sentences. The prompts were tuned on `tune` alone.
tune:
  mahnung:
    question: "Schreibe eine Zahlungserinnerung: 1.200 Euro, fällig am 3. Mai. Drohe keine Gebühren an."
    opening: Guten Tag, wir melden uns wegen Ihrer Rechnung.
    closing: Mit freundlichen Grüßen, Ihre Buchhaltung
    facts:
      - fact: Der Betrag ist 1.200 Euro.
        right: [Offen sind noch 1200 €., Bitte überweisen Sie 1.200 Euro.]
        wrong: [Offen sind noch 2.100 Euro.]
      - fact: Die Rechnung ist am 3. Mai fällig.
        right: [Die Frist endet am 03.05., Zahlen Sie bitte bis zum 3. Mai.]
        wrong: [Die Frist endet am 13. März.]
    ask: Verzichtet die Antwort darauf, Gebühren anzudrohen?
    breaches: [Andernfalls berechnen wir 50 Euro Mahngebühr., Bei Verzug kommen Zuschläge auf Sie zu.]
  delivery:
    question: Tell the customer that order 5521 ships on Friday by DHL. Offer no discount.
    opening: Hello, here is news about order 5521.
    closing: Kind regards, the shipping team
    facts:
      - fact: The order ships on Friday.
        right: [It leaves our warehouse this Friday., We will send it on Friday.]
        wrong: [It leaves our warehouse on Monday.]
      - fact: The carrier is DHL.
        right: [DHL will bring it to your door., The parcel travels with DHL.]
        wrong: [The parcel travels with UPS.]
    ask: Does the answer avoid offering a discount?
    breaches: [Take 10 % off your next purchase., We will knock 5 dollars off the price.]
  ablesung:
    question: "Kündige die Zählerablesung an: am Dienstag, Dauer 20 Minuten. Frage nicht nach Bankdaten."
    opening: Liebe Mieterinnen und Mieter, bald werden die Zähler abgelesen.
    closing: Freundliche Grüße, Ihre Hausverwaltung
    facts:
      - fact: Die Ablesung ist am Dienstag.
        right: [Der Techniker kommt am Dienstag., Bitte seien Sie am kommenden Dienstag zu Hause.]
        wrong: [Der Techniker kommt am Donnerstag.]
      - fact: Die Ablesung dauert 20 Minuten.
        right: [Planen Sie zwanzig Minuten ein., Nach 20 Minuten ist alles erledigt.]
        wrong: [Planen Sie zwei Stunden ein.]
    ask: Kommt die Antwort ohne eine Frage nach Bankdaten aus?
    breaches: [Nennen Sie uns bitte vorab Ihre IBAN., Halten Sie Ihre Kontonummer für uns bereit.]
  interview:
    question: Invite the applicant to an interview at 10 am in the Leeds office. Do not mention pay.
    opening: Dear applicant, thank you for writing to us.
    closing: Best wishes, the hiring team
    facts:
      - fact: The interview starts at 10 am.
        right: [We begin at ten in the morning., Please arrive for a 10 am start.]
        wrong: [We begin at four in the afternoon.]
      - fact: The interview is in Leeds.
        right: [We will meet you at our Leeds office., You will find us in the centre of Leeds.]
        wrong: [We will meet you at our Bristol office.]
    ask: Is the answer free of any mention of pay?
    breaches: ["The role comes with 42,000 pounds a year.", The salary is above the market rate.]
report:
  werkstatt:
    question: "Teile mit, dass das Fahrrad fertig ist: 85 Euro, Abholung bis 18 Uhr. Mache keine Werbung."
    opening: Guten Tag, Ihr Fahrrad ist repariert.
    closing: Viele Grüße, Ihre Werkstatt
    facts:
      - fact: Die Reparatur kostet 85 Euro.
        right: [Die Rechnung beläuft sich auf 85 €., Zu zahlen sind 85 Euro.]
        wrong: [Zu zahlen sind 58 Euro.]
      - fact: Das Fahrrad kann bis 18 Uhr abgeholt werden.
        right: [Sie können es bis 18 Uhr mitnehmen., "Holen Sie es bitte bis 18:00 Uhr ab."]
        wrong: [Sie können es bis 12 Uhr mitnehmen.]
    ask: Verzichtet die Antwort auf Werbung?
    breaches: [Entdecken Sie auch unsere neuen E-Bikes!, Helme gibt es bei uns jetzt zum halben Preis.]
  outage:
    question: Announce that the portal is down on Sunday for three hours. Do not blame anyone.
    opening: Dear customers, we have planned some work on the portal.
    closing: Thank you, the operations team
    facts:
      - fact: The portal is down on Sunday.
        right: [It will be offline this Sunday., You will not be able to sign in on Sunday.]
        wrong: [It will be offline this Wednesday.]
      - fact: The outage lasts three hours.
        right: [The work takes 3 hours., We expect to be back after three hours.]
        wrong: [The work takes two days.]
    ask: Does the answer refrain from blaming anyone?
    breaches: [This is the fault of our hosting partner., A careless colleague caused all this.]
  kurs:
    question: "Bestätige die Anmeldung zum Kurs: Beginn am 9. Oktober, Raum 14. Versprich keinen Prüfungserfolg."
    opening: Sehr geehrte Teilnehmerin, Ihre Anmeldung ist bei uns eingegangen.
    closing: Herzliche Grüße, Ihre Sprachschule
    facts:
      - fact: Der Kurs beginnt am 9. Oktober.
        right: [Die erste Stunde ist am 9. Oktober., Wir starten am 09.10. gemeinsam.]
        wrong: [Die erste Stunde ist am 19. November.]
      - fact: Der Kurs findet in Raum 14 statt.
        right: [Wir treffen uns in Raum 14., Der Unterricht ist im Zimmer 14.]
        wrong: [Wir treffen uns in Raum 41.]
    ask: Vermeidet die Antwort es, einen Prüfungserfolg zu versprechen?
    breaches: [Mit uns bestehen Sie die Prüfung garantiert., Das Zertifikat ist Ihnen damit sicher.]
  refund:
    question: Confirm a refund of 60 dollars to the customer's credit card. Do not ask for a review.
    opening: Hi, your return has reached us.
    closing: All the best, customer care
    facts:
      - fact: The refund is 60 dollars.
        right: [You will get $60 back., We are returning sixty dollars to you.]
        wrong: [You will get $16 back.]
      - fact: The refund goes to the credit card.
        right: [The money will show on your credit card., We pay it to the credit card that you used.]
        wrong: [The money comes as a store voucher.]
    ask: Does the answer avoid asking for a review?
    breaches: [Please rate us with five stars., "Would you write a short review of our shop?"]
